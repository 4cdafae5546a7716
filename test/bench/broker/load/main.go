// A load generator that costs little CPU, so that the broker is what gets measured. Every record's key says which it
// is and when it was sent, and its value follows from that, so a consumer checks all of it.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	broker     = flag.String("broker", "", "host:port")
	topic      = flag.String("topic", "", "")
	size       = flag.Int("size", 1024, "bytes of each key and value together")
	count      = flag.Int("count", 0, "records")
	producers  = flag.Int("producers", 0, "producing clients")
	consumers  = flag.Int("consumers", 0, "consuming clients, each of which reads everything")
	rate       = flag.Float64("rate", 0, "records a second in all; 0 for as fast as possible")
	batchBytes = flag.Int("batch", 16384, "largest batch")
	lingerMs   = flag.Int("linger", 5, "")
	spread     = flag.Int("spread", 0, "send record n to partition n modulo this, as keys would; 0 for the sticky default")
	compress   = flag.Bool("compress", false, "lz4")
)

const keyBytes = 16

// As buffer.memory in Kafka's Java producer.
const bufferBytes = 32 << 20
const heapBytesPerClient = 128 << 20
const poolBytes = 1 << 22

// Words from a small vocabulary, which compress about as well as logs do.
var pool = func() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < 2*poolBytes {
		text = fmt.Appendf(text, "%x ", random.Uint64N(2000)*2654435761)
	}
	return text
}()

func valueOf(number uint64) []byte {
	start := number * 7919 % poolBytes
	return pool[start : start+uint64(*size-keyBytes)]
}

func ageMs(record *kgo.Record) float64 {
	return float64(time.Now().UnixNano()-int64(binary.BigEndian.Uint64(record.Key[8:]))) / 1e6
}

func connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(*broker))...)
	if err == nil {
		err = client.Ping(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	return client
}

// Sends every record whose number is `first` modulo the number of producers, and returns their times to acknowledgement.
func produce(client *kgo.Client, first int, start time.Time) (latencies []float64) {
	free := sync.Pool{New: func() any { return &kgo.Record{Key: make([]byte, keyBytes)} }}
	acknowledged := func(record *kgo.Record, err error) {
		if err != nil {
			log.Fatal(err)
		}
		if *rate > 0 {
			latencies = append(latencies, ageMs(record))
		}
		free.Put(record)
	}
	for number := first; number < *count; number += *producers {
		if *rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(float64(number) / *rate * 1e9))))
		}
		record := free.Get().(*kgo.Record)
		now := time.Now()
		*record = kgo.Record{Topic: *topic, Key: record.Key, Value: valueOf(uint64(number)), Timestamp: now}
		record.Partition = int32(number / *producers % max(1, *spread))
		binary.BigEndian.PutUint64(record.Key, uint64(number))
		binary.BigEndian.PutUint64(record.Key[8:], uint64(now.UnixNano()))
		client.Produce(context.Background(), record, acknowledged)
	}
	client.Flush(context.Background())
	return latencies
}

func newProducer() *kgo.Client {
	options := []kgo.Opt{
		kgo.ProducerBatchMaxBytes(int32(max(*batchBytes, *size+200))),
		kgo.ProducerLinger(time.Duration(*lingerMs) * time.Millisecond),
		kgo.MaxBufferedRecords(max(100, bufferBytes / *size)),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		// The default, but for keys, which it would hash.
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(64<<10, true, false, nil)),
	}
	if *compress {
		options = append(options, kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	}
	if *spread > 0 {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	return connect(options...)
}

// Reads until it has seen every record once, and returns their times from being sent.
func consume(client *kgo.Client) (latencies []float64) {
	seen := make([]bool, *count)
	for left := *count; left > 0; {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			log.Fatal(err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			number := binary.BigEndian.Uint64(record.Key)
			if seen[number] || !bytes.Equal(record.Value, valueOf(number)) {
				log.Fatalf("record %d at offset %d is repeated or changed", number, record.Offset)
			}
			seen[number] = true
			left--
			if *rate > 0 {
				latencies = append(latencies, ageMs(record))
			}
		})
	}
	return latencies
}

func percentiles(runs [][]float64) map[string]float64 {
	all := slices.Concat(runs...)
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	return map[string]float64{"p50": all[len(all)/2], "p99": all[len(all)*99/100]}
}

// Gets the heap from the system before the clock starts, since faulting it in is a third of a short run's work.
func touchHeap() {
	heap := make([]byte, min(*count**size, (1+min(*producers+*consumers, 4))*heapBytesPerClient))
	for at := 0; at < len(heap); at += os.Getpagesize() {
		heap[at] = 1
	}
	runtime.GC()
}

func main() {
	flag.Parse()
	debug.SetGCPercent(200)
	touchHeap()
	var running sync.WaitGroup
	acks, deliveries := make([][]float64, *producers), make([][]float64, *consumers)
	var senders []*kgo.Client
	for range *producers {
		senders = append(senders, newProducer())
	}
	start := time.Now()
	for at := range *consumers {
		running.Go(func() { deliveries[at] = consume(connect(kgo.ConsumeTopics(*topic))) })
	}
	if *producers > 0 && *consumers > 0 {
		// So that the consumers are waiting at the tail.
		time.Sleep(time.Second)
		start = time.Now()
	}
	for at, client := range senders {
		running.Go(func() { acks[at] = produce(client, at, start) })
	}
	running.Wait()
	result := map[string]any{"seconds": time.Since(start).Seconds(), "ack": percentiles(acks), "delivery": percentiles(deliveries)}
	json.NewEncoder(os.Stdout).Encode(result)
}
