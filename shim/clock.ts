/**
 * A shim measures only durations, and a wall clock that is set back would make every wait that much longer. The monotonic
 * clock alone will not do either: it stands still while a machine is suspended, and leases would outlive their time.
 */

/** Less than this between the two clocks is their rounding. */
const STEP_MS = 10;

/** Follows `wallMs`, except in its steps back. */
export function steadyClock(wallMs: () => number, monotonicMs: () => number): () => number {
  let offsetMs = 0;
  let lastLeadMs = Number.NEGATIVE_INFINITY;
  return () => {
    const monotonic = monotonicMs();
    const wall = wallMs();
    const leadMs = wall - monotonic;
    if (leadMs < lastLeadMs - STEP_MS) offsetMs += Math.round(lastLeadMs - leadMs);
    lastLeadMs = leadMs;
    return wall + offsetMs;
  };
}
