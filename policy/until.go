package policy

import "time"

// End is the first moment at which the exemption no longer holds, if it has an Until.
func (e Exemption) End() (end time.Time, ends bool) {
	end, err := parseUntil(e.Until)
	return end, err == nil
}
