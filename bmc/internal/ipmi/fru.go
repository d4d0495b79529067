package ipmi

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A FRU is what a field-replaceable unit says in one area of its memory. A unit that has no
// area, or is absent, gives one FRU with only its Unit.
type FRU struct {
	Unit   string
	Area   string // chassis, board or product
	Absent bool

	Manufacturer string
	Model        string
	PartNumber   string
	Serial       string
}

// A fruReader is the part of a [Link] that reads FRU data.
type fruReader interface {
	// locators returns the sensor records that say where units are. It may return others too.
	locators(ctx context.Context) ([]*types.SDR, error)
	// fruData returns the whole memory of a unit.
	fruData(ctx context.Context, id byte) ([]byte, error)
}

// A fruUnit is a unit whose memory the BMC itself serves.
type fruUnit struct {
	id   byte
	name string
}

// FRUs reads the BMC's own unit, and those that its sensor records list. A unit that cannot be
// read costs only itself: the others come beside the error.
func FRUs(ctx context.Context, link Link) ([]FRU, error) {
	frus, err := readFRU(ctx, link, fruUnit{id: 0, name: "host"})
	if endsTheVisit(err) {
		return nil, err
	}
	failures := []error{err}
	records, err := link.locators(ctx)
	failures = append(failures, err)
	for _, unit := range unitsOf(records) {
		if endsTheVisit(err) {
			break
		}
		var areas []FRU
		areas, err = readFRU(ctx, link, unit)
		frus = append(frus, areas...)
		failures = append(failures, err)
	}
	return frus, errors.Join(failures...)
}

// endsTheVisit reports whether further requests would fail in the same way.
func endsTheVisit(err error) bool {
	return fault.Of(err) > fault.Failed || errors.Is(err, fault.ErrNotSent)
}

// unitsOf returns the units in the records, but for the BMC's own and those behind other controllers.
func unitsOf(records []*types.SDR) []fruUnit {
	var units []fruUnit
	for _, record := range records {
		l := record.FRUDeviceLocator
		if l == nil || !l.IsLogicalFRUDevice || l.DeviceAccessAddress != types.BMC_SA || l.AccessLUN != 0 {
			continue
		}
		id := l.FRUDeviceID_SlaveAddress
		isKnown := slices.ContainsFunc(units, func(u fruUnit) bool { return u.id == id })
		if id == 0 || isKnown {
			continue
		}
		name := trimName(string(l.DeviceIDBytes))
		if name == "" || slices.ContainsFunc(units, func(u fruUnit) bool { return u.name == name }) {
			name = trimName(fmt.Sprintf("%s #%d", name, id))
		}
		units = append(units, fruUnit{id: id, name: name})
	}
	return units
}

// cannotTell matches the refusals that do not mean an empty slot. BMCs have many codes for one that is.
var cannotTell = regexp.MustCompile(`(?i)busy|privilege|in progress|invalid command|update mode|unspecified|unknown error`)

// readFRU reads one unit.
func readFRU(ctx context.Context, link Link, unit fruUnit) ([]FRU, error) {
	const getAreaInfo = 0x10
	name := "the FRU data of " + unit.name
	info, err := link.Raw(ctx, Request{name: name, group: storageGroup, command: getAreaInfo, data: []byte{unit.id}})
	refused, isRefused := errors.AsType[*refusal](err)
	hasNoMemory := err == nil && len(info) >= 2 && info[0] == 0 && info[1] == 0
	if hasNoMemory || (isRefused && !cannotTell.MatchString(refused.reason)) {
		return []FRU{{Unit: unit.name, Absent: true}}, nil
	}
	if err != nil {
		return nil, err
	}
	data, err := link.fruData(ctx, unit.id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	frus, err := parseFRU(unit.name, data)
	if err != nil {
		return frus, fmt.Errorf("%s: %w", name, err)
	}
	return frus, nil
}

// fruBlock is the unit of offsets and lengths in FRU data, and the size of its header.
const fruBlock = 8

// parseFRU returns a FRU for each sound area. go-ipmi's ParseFRU would lose them all for one
// damaged area, even of a kind that is not shown.
func parseFRU(unit string, data []byte) ([]FRU, error) {
	if len(data) < fruBlock {
		return nil, fmt.Errorf("only %d bytes came", len(data))
	}
	if data[0] != types.FRUFormatVersion {
		return []FRU{{Unit: unit}}, nil // the memory is blank, or has another format, as that of a DIMM has
	}
	if !sumsToZero(data[:fruBlock]) {
		return nil, errors.New("its header is damaged")
	}
	var frus []FRU
	var firstErr error
	for _, area := range fruAreas {
		start := int(data[area.headerByte]) * fruBlock
		if start == 0 {
			continue
		}
		fru, ok := area.parse(areaAt(data, start))
		if ok {
			fru.Unit = unit
			fru.Area = area.name
			frus = append(frus, fru)
		} else if firstErr == nil {
			firstErr = fmt.Errorf("its %s area is damaged", area.name)
		}
	}
	if frus == nil && firstErr == nil {
		return []FRU{{Unit: unit}}, nil
	}
	return frus, firstErr
}

// areaAt returns the area that starts at an offset, or nil if it is cut short or its checksum is wrong.
func areaAt(data []byte, start int) []byte {
	if start+1 >= len(data) {
		return nil
	}
	end := start + int(data[start+1])*fruBlock
	if end > len(data) || !sumsToZero(data[start:end]) {
		return nil
	}
	return data[start:end:end]
}

func sumsToZero(data []byte) bool {
	var sum byte
	for _, b := range data {
		sum += b
	}
	return sum == 0
}

// fruAreas are the areas that name a product, with the byte of the header that says where each is.
var fruAreas = []struct {
	name       string
	headerByte int
	parse      func([]byte) (FRU, bool)
}{
	{"chassis", 2, parseChassisArea},
	{"board", 3, parseBoardArea},
	{"product", 4, parseProductArea},
}

// unpackArea reports whether go-ipmi can read an area. It panics on one whose fields run into the checksum.
func unpackArea(unpack func([]byte) error, data []byte) (ok bool) {
	defer func() {
		if recover() != nil {
			ok = false
		}
	}()
	return unpack(data) == nil
}

func parseChassisArea(data []byte) (FRU, bool) {
	var a types.FRUChassisInfoArea
	ok := unpackArea(a.Unpack, data)
	return FRU{
		PartNumber: types.FRUFieldString(a.PartNumberTypeLength, a.PartNumber),
		Serial:     types.FRUFieldString(a.SerialNumberTypeLength, a.SerialNumber),
	}, ok
}

func parseBoardArea(data []byte) (FRU, bool) {
	var a types.FRUBoardInfoArea
	ok := unpackArea(a.Unpack, data)
	return FRU{
		Manufacturer: types.FRUFieldString(a.ManufacturerTypeLength, a.Manufacturer),
		Model:        types.FRUFieldString(a.ProductNameTypeLength, a.ProductName),
		PartNumber:   types.FRUFieldString(a.PartNumberTypeLength, a.PartNumber),
		Serial:       types.FRUFieldString(a.SerialNumberTypeLength, a.SerialNumber),
	}, ok
}

func parseProductArea(data []byte) (FRU, bool) {
	var a types.FRUProductInfoArea
	ok := unpackArea(a.Unpack, data)
	return FRU{
		Manufacturer: types.FRUFieldString(a.ManufacturerTypeLength, a.Manufacturer),
		Model:        types.FRUFieldString(a.NameTypeLength, a.Name),
		PartNumber:   types.FRUFieldString(a.PartModelTypeLength, a.PartModel),
		Serial:       types.FRUFieldString(a.SerialNumberTypeLength, a.SerialNumber),
	}, ok
}

func (n *nativeLink) locators(ctx context.Context) (records []*types.SDR, err error) {
	err = n.read(ctx, "sensor records", func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, walkTimeout)
		defer cancel()
		records, err = n.client.GetSDRsRaw(ctx, types.SDRRecordTypeFRUDeviceLocator)
		return err
	})
	return records, err
}

func (n *nativeLink) fruData(ctx context.Context, id byte) (data []byte, err error) {
	err = n.read(ctx, "FRU data", func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, walkTimeout)
		defer cancel()
		data, err = n.client.GetFRUData(ctx, id)
		return err
	})
	return data, err
}

func (l *toolLink) locators(context.Context) ([]*types.SDR, error) {
	dump, err := l.askIpmitoolForBytes("sensor records", &job{args: []string{"sdr", "dump"}, dump: true})
	return splitRecords(dump), err
}

func (l *toolLink) fruData(_ context.Context, id byte) ([]byte, error) {
	return l.askIpmitoolForBytes("FRU data", &job{args: []string{"fru", "read", strconv.Itoa(int(id))}, dump: true})
}
