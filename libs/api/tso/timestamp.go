package tso

import "time"

// A Timestamp is Unix milliseconds shifted left by [LogicalBits], plus a counter. This is the same
// layout as in TiKV.
type Timestamp uint64

const (
	// LogicalBits is the width of the counter.
	LogicalBits = 18
	// MaxCount is the number of timestamps in one millisecond, and the most that one call can ask
	// for.
	MaxCount = 1 << LogicalBits
)

// At returns the first timestamp of t's millisecond. Times before 1970 give zero.
func At(t time.Time) Timestamp { return Timestamp(max(t.UnixMilli(), 0)) << LogicalBits }

// Physical returns the Unix milliseconds.
func (ts Timestamp) Physical() int64 { return int64(ts >> LogicalBits) }

// Logical returns the counter.
func (ts Timestamp) Logical() int64 { return int64(ts % MaxCount) }

// Time returns the physical part as a time in UTC.
func (ts Timestamp) Time() time.Time { return time.UnixMilli(ts.Physical()).UTC() }
