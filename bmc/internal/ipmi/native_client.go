package ipmi

import (
	"context"
	"io"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/sensor"
	"github.com/bougou/go-ipmi/pkg/command/storage"
	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"
)

// A nativeClient has the methods of go-ipmi's client that are used here. A field or an interface
// that held the client itself would make the linker keep all of its hundreds of methods.
type nativeClient struct {
	RawCommand              func(context.Context, types.NetFn, uint8, []byte, string) (*client.CommandRawResponse, error)
	GetSELInfo              func(context.Context) (*storage.GetSELInfoResponse, error)
	GetSELEntry             func(ctx context.Context, reservation, record uint16) (*storage.GetSELEntryResponse, error)
	GetSDR                  func(ctx context.Context, record uint16) (*storage.GetSDRResponse, error)
	GetSDRsRaw              func(context.Context, ...types.SDRRecordType) ([]*types.SDR, error)
	GetFRUData              func(ctx context.Context, device uint8) ([]byte, error)
	GetSensorReading        func(ctx context.Context, number uint8) (*sensor.GetSensorReadingResponse, error)
	GetSensorReadingFactors func(ctx context.Context, number, reading uint8) (*sensor.GetSensorReadingFactorsResponse, error)
	GetSensorThresholds     func(ctx context.Context, number uint8) (*sensor.GetSensorThresholdsResponse, error)
	ActivatePayload         func(context.Context, *transport.ActivatePayloadRequest) (*transport.ActivatePayloadResponse, error)
	DeactivatePayload       func(context.Context, *transport.DeactivatePayloadRequest) (*transport.DeactivatePayloadResponse, error)
	SOLStream               func(context.Context, io.Reader, io.Writer, *client.SOLStreamOptions) error
	Close                   func(context.Context) error

	// setTries says how often a request is sent, and how long each try waits for the answer.
	setTries func(tries int, wait time.Duration)
}

func nativeClientOf(c *client.Client) *nativeClient {
	return &nativeClient{
		RawCommand:              c.RawCommand,
		GetSELInfo:              c.GetSELInfo,
		GetSELEntry:             c.GetSELEntry,
		GetSDR:                  c.GetSDR,
		GetSDRsRaw:              c.GetSDRsRaw,
		GetFRUData:              c.GetFRUData,
		GetSensorReading:        c.GetSensorReading,
		GetSensorReadingFactors: c.GetSensorReadingFactors,
		GetSensorThresholds:     c.GetSensorThresholds,
		ActivatePayload:         c.ActivatePayload,
		DeactivatePayload:       c.DeactivatePayload,
		SOLStream:               c.SOLStream,
		Close:                   c.Close,

		setTries: func(tries int, wait time.Duration) { c.WithRetry(tries - 1).WithTimeout(wait) },
	}
}
