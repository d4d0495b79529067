package ipmi

import (
	"cmp"
	"context"
	"errors"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"
)

// bmcOwner is the address of the BMC itself, as the owner of a sensor.
const bmcOwner = 0x20

func (n *nativeLink) Sensors(ctx context.Context) ([]Sensor, error) {
	var sensors []Sensor
	err := n.read(ctx, "sensors", func(ctx context.Context) (err error) {
		sensors, err = n.walkSensors(ctx)
		return err
	})
	return sensors, err
}

// walkRecords reads the repository until its last record, or until one comes again. It leaves
// out records that it cannot parse. go-ipmi's own walk also reads each sensor, and ends at the
// first that fails.
func (n *nativeLink) walkRecords(ctx context.Context) ([]*types.SDR, error) {
	const firstID, afterLastID = 0, 0xffff
	var sdrs []*types.SDR
	seen := map[uint16]bool{}
	for id := uint16(firstID); id != afterLastID && !seen[id]; {
		seen[id] = true
		answer, err := n.client.GetSDR(ctx, id)
		if err != nil {
			return sdrs, err
		}
		if sdr, err := types.ParseSDR(answer.RecordData, answer.NextRecordID); err == nil {
			sdrs = append(sdrs, sdr)
		}
		id = answer.NextRecordID
	}
	return sdrs, nil
}

// walkSensors reads every sensor. As ipmitool does, it leaves out one that the BMC refuses to
// read, and those of another controller that stays silent, such as the Management Engine.
func (n *nativeLink) walkSensors(ctx context.Context) ([]Sensor, error) {
	ctx, cancel := context.WithTimeout(ctx, walkTimeout)
	defer cancel()
	sdrs, err := n.walkRecords(ctx)
	if err != nil {
		return nil, err
	}
	var sensors []Sensor
	var refused error
	silentOwners := map[uint8]bool{}
	for _, sdr := range sdrs {
		r, isSensor := recordOf(sdr)
		if !isSensor || silentOwners[r.owner] {
			continue
		}
		sensor, err := n.readSensor(ctx, sdr, r)
		answer, isAnswer := errors.AsType[*types.ResponseError](err)
		switch {
		case err == nil && sensor != nil:
			sensors = append(sensors, *sensor)
		case err == nil, isAnswer && answer.CompletionCode() == types.CodeRequestedDataNotPresent:
		case isAnswer:
			refused = err
		case r.owner != bmcOwner && ctx.Err() == nil && isTimeout(err):
			silentOwners[r.owner] = true
		default:
			return sensors, err
		}
	}
	if len(sensors) == 0 {
		return nil, refused // a BMC that refuses them all must not pass for healthy
	}
	return sensors, nil
}

// readSensor returns nil for a sensor that has no reading now.
func (n *nativeLink) readSensor(ctx context.Context, sdr *types.SDR, r record) (*Sensor, error) {
	ctx = client.WithCommandContext(ctx, new(client.CommandContext).WithResponderAddr(r.owner).WithResponderLUN(r.lun))
	reading, err := n.client.GetSensorReading(ctx, r.number)
	if err != nil || reading.SensorScanningDisabled || reading.ReadingUnavailable {
		return nil, err
	}
	if !r.reading.IsThreshold() {
		return new(r.discreteSensor(reading.ActiveStates.TrueEvents())), nil
	}
	sensor := &Sensor{Name: r.name, Level: thresholdLevel(string(reading.ThresholdStatus()))}
	if sdr.Full == nil || !sdr.HasAnalogReading() {
		return sensor, nil
	}
	return sensor, n.addValues(ctx, sensor, sdr.Full, reading.Reading)
}

// addValues gives a sensor its value and its thresholds, in its own unit. A BMC that refuses
// to tell the thresholds costs only those.
func (n *nativeLink) addValues(ctx context.Context, sensor *Sensor, sdr *types.SDRFull, raw uint8) error {
	number := uint8(sdr.SensorNumber)
	factors := sdr.ReadingFactors
	if sdr.LinearizationFunc.IsNonLinear() {
		answer, err := n.client.GetSensorReadingFactors(ctx, number, raw)
		if err != nil {
			return ignoreRefusal(err)
		}
		factors = answer.ReadingFactors
	}
	value := func(isReadable bool, raw uint8) *float64 {
		if !isReadable {
			return nil
		}
		return new(types.ConvertReading(raw, sdr.SensorUnit.AnalogDataFormat, factors, sdr.LinearizationFunc))
	}
	sensor.Value = value(true, raw)
	sensor.Unit = sdr.SensorUnit.String()

	t, err := n.client.GetSensorThresholds(ctx, number)
	if err != nil {
		return ignoreRefusal(err)
	}
	// NC is non-critical, CR critical and NR non-recoverable, each after L or U for the side.
	sensor.LowerCritical = cmp.Or(value(t.LCR_Readable, t.LCR_Raw), value(t.LNR_Readable, t.LNR_Raw))
	sensor.LowerWarning = value(t.LNC_Readable, t.LNC_Raw)
	sensor.UpperWarning = value(t.UNC_Readable, t.UNC_Raw)
	sensor.UpperCritical = cmp.Or(value(t.UCR_Readable, t.UCR_Raw), value(t.UNR_Readable, t.UNR_Raw))
	return nil
}

// ignoreRefusal returns an error of go-ipmi, or nil if that is the BMC's own answer.
func ignoreRefusal(err error) error {
	if _, isAnswer := errors.AsType[*types.ResponseError](err); isAnswer {
		return nil
	}
	return err
}
