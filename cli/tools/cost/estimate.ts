/** Turns counts over some time into a month's bill, at US list prices. */

export const MONTH_SECONDS = 730 * 3600;
const MILLION = 1e6;

interface Prices {
  /** Dollars a million; a LIST costs what a PUT does. */
  put: number;
  get: number;
  gbMonth: number;
  call: number;
  /** Dollars a second of a call. */
  callSecond: number;
  /** Dollars a month for what runs all the time. */
  fixed: Record<string, number>;
}

export const PRICES: Record<string, Prices> = {
  /** S3, a 1 GB Arm Lambda, an Arm Fargate task of 0.25 vCPU and 1 GB with a public address, and a Network Load Balancer. */
  aws: {
    put: 5,
    get: 0.4,
    gbMonth: 0.023,
    call: 0.2,
    callSecond: 0.0000133334,
    fixed: { shim: 8.51, 'its address and secret': 4.05, 'load balancer': 16.43 },
  },
  /** R2 and Workers. Those bill CPU time, which a call's whole time overstates; the shim runs elsewhere. */
  cloudflare: { put: 4.5, get: 0.36, gbMonth: 0.015, call: 0.3, callSecond: 0.00002, fixed: { 'Workers plan': 5 } },
};

/** What was used in `seconds`. */
export interface Use {
  seconds: number;
  /** By the kinds of `wadi_store_requests_total`. */
  storeRequests: Record<string, number>;
  calls: number;
  callSeconds: number;
  storedBytes: number;
}

export interface Line {
  item: string;
  /** In a month. */
  quantity: number;
  dollars: number;
}

/** A journal that is not a bucket is priced as if it were one. */
export function estimate({ seconds, storeRequests, calls, callSeconds, storedBytes }: Use, prices: Prices): Line[] {
  const months = seconds / MONTH_SECONDS;
  const requests = (...kinds: string[]): number =>
    kinds.reduce((sum, kind) => sum + (storeRequests[kind] ?? 0), 0) / months;
  const line = (item: string, quantity: number, price: number): Line => ({ item, quantity, dollars: quantity * price });
  return [
    line('store writes', requests('put', 'journal-append'), prices.put / MILLION),
    line('store lists', requests('list', 'journal-trim'), prices.put / MILLION),
    line('store reads', requests('get', 'journal-read', 'journal-get'), prices.get / MILLION),
    line('stored GB', storedBytes / 2 ** 30, prices.gbMonth),
    line('function calls', calls / months, prices.call / MILLION),
    line('function seconds', callSeconds / months, prices.callSecond),
    ...Object.entries(prices.fixed).map(([item, dollars]) => line(item, 1, dollars)),
  ];
}
