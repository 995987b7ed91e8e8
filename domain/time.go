package domain

import "time"

// Time is an instant in Unix milliseconds. Zero means unset, and is empty as text.
type Time int64

// latestWritableTime is the end of the year 9999, the last that RFC 3339 can write.
const latestWritableTime Time = 253402300799999

// TimeOf drops what is finer than a millisecond. The zero time.Time gives the unset Time.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// Std returns the instant in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// IsZero reports whether t is unset.
func (t Time) IsZero() bool { return t == 0 }

// Add returns t moved by the whole milliseconds of d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns t-u, saturating at about 292 years either way.
func (t Time) Sub(u Time) time.Duration { return t.Std().Sub(u.Std()) }

// String returns RFC 3339 in UTC, in whole seconds.
func (t Time) String() string {
	if t.IsZero() {
		return ""
	}
	return t.Std().Format(time.RFC3339)
}

// MarshalText writes RFC 3339 in UTC, with milliseconds.
func (t Time) MarshalText() ([]byte, error) {
	if t.IsZero() {
		return []byte{}, nil
	}
	const layout = "2006-01-02T15:04:05.000Z"
	return t.Std().AppendFormat(make([]byte, 0, len(layout)), layout), nil
}

// UnmarshalText reads RFC 3339. ParseTime reads what people write.
func (t *Time) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*t = 0
		return nil
	}
	read, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		return Invalidf("time %s is not in RFC 3339 form, such as 2027-03-01T14:00:00Z", Quote(string(text)))
	}
	*t = TimeOf(read)
	return nil
}
