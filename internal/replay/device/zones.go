package device

import (
	"bytes"
	"os"
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

type scanRequest struct{ Zones []Zone }

func (r *scanRequest) serve(d *driver, answer *reply) error {
	for _, zone := range r.Zones {
		m, err := d.find(zone.Region)
		if err != nil {
			return err
		}
		var changed Stretch
		for position := uint64(0); position < zone.Size(); position += record.PieceBytes {
			data, err := d.readPiece(m, zone.Box, position)
			if err != nil {
				return err
			}
			if bytes.Count(data, []byte{zone.Filling}) == len(data) {
				continue
			}
			for i, b := range data {
				if b != zone.Filling {
					changed.add(position+uint64(i), 1)
				}
			}
		}
		answer.Stretches = append(answer.Stretches, changed)
	}
	return nil
}

func (s *Stretch) add(position, size uint64) {
	if s.End == 0 {
		s.Start = position
	}
	s.End = position + size
}

// watch returns a function that tells which pages of each region have been touched since.
func (d *driver) watch(regions []Region) func() []Stretch {
	watched, pageSize := make([][]byte, len(regions)), uint64(os.Getpagesize())
	for i, r := range regions {
		if m, err := d.find(r); err == nil && m.pages != nil && r.Size()%pageSize == 0 && dropPages(m.pages[r.Offset:r.End()]) {
			watched[i] = m.pages[r.Offset:r.End()]
		}
	}
	return func() []Stretch {
		touched := make([]Stretch, len(regions))
		for i, pages := range watched {
			if pages == nil {
				continue
			}
			present := presentPages(pages)
			if !slices.Contains(present, false) { // the driver may have copied it all
				continue
			}
			for page, isPresent := range present {
				if isPresent {
					touched[i].add(uint64(page)*pageSize, pageSize)
				}
			}
		}
		return touched
	}
}
