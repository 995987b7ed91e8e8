package signer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/rpc"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/mandate-desk/mandate/domain"
)

// Bounds on what crosses the socket.
const (
	maxMessageBytes = 16 << 20
	maxListLength   = 10_000
	maxConnections  = 128
	maxInFlight     = 256 // calls on one connection; further ones wait in the socket
)

// serviceName prefixes every method. It changes when a message changes its meaning.
const serviceName = "Signer1"

// Go's idea of an empty member is JSON's, so a value hashes on arrival as it did on departure.
var (
	encoding = must(cbor.EncOptions{OmitEmpty: cbor.OmitEmptyGoValue}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{MaxArrayElements: maxListLength, MaxMapPairs: 64, MaxNestedLevels: 16, TagsMd: cbor.TagsForbidden}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	errTooLarge = domain.Errorf(domain.LimitExceeded, "a message between desk and signer has at most %d MB", maxMessageBytes>>20)
	// The decoder's own words could quote the message, which may hold signed bytes.
	errMalformed = domain.Invalidf("a message between desk and signer is malformed, or has a list of over %d entries", maxListLength)
)

// header opens a message. Error is a code, a space and a sentence.
type header struct {
	_      struct{} `cbor:",toarray"`
	Seq    uint64
	Method string
	Error  string
}

// wire is net/rpc's codec for both ends. A message is a four-byte length, then a header and a body in CBOR.
type wire struct {
	conn     net.Conn
	reader   *bufio.Reader
	in, out  bytes.Buffer
	body     []byte        // of the message read last
	inFlight chan struct{} // on the signer's end
}

func newWire(conn net.Conn) *wire {
	return &wire{conn: conn, reader: bufio.NewReaderSize(conn, 64<<10), inFlight: make(chan struct{}, maxInFlight)}
}

func (w *wire) read() (h header, err error) {
	var length [4]byte
	if _, err := io.ReadFull(w.reader, length[:]); err != nil {
		return h, err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > maxMessageBytes {
		return h, errTooLarge
	}
	w.in.Reset()
	if _, err := io.CopyN(&w.in, w.reader, size); err != nil {
		return h, err
	}
	if w.body, err = decoding.UnmarshalFirst(w.in.Bytes(), &h); err != nil {
		return h, errMalformed
	}
	return h, nil
}

func (w *wire) decode(body any) error {
	if body != nil && decoding.Unmarshal(w.body, body) != nil {
		return errMalformed
	}
	return nil
}

func (w *wire) write(h header, body any) error {
	w.out.Reset()
	w.out.Write([]byte{0, 0, 0, 0})
	if err := errors.Join(encoding.MarshalToBuffer(h, &w.out), encoding.MarshalToBuffer(body, &w.out)); err != nil {
		return err
	}
	size := w.out.Len() - 4
	if size > maxMessageBytes {
		return errTooLarge
	}
	binary.BigEndian.PutUint32(w.out.Bytes(), uint32(size))
	err := w.conn.SetWriteDeadline(time.Now().Add(promptTimeout))
	if err == nil {
		_, err = w.conn.Write(w.out.Bytes())
	}
	if err != nil {
		w.conn.Close() // half a message may have gone out
	}
	return err
}

func (w *wire) Close() error { return w.conn.Close() }

func (w *wire) WriteRequest(request *rpc.Request, body any) error {
	return w.write(header{Seq: request.Seq, Method: request.ServiceMethod}, body)
}

func (w *wire) ReadResponseHeader(response *rpc.Response) error {
	h, err := w.read()
	response.Seq, response.Error = h.Seq, h.Error
	return err
}

func (w *wire) ReadResponseBody(body any) error { return w.decode(body) }

func (w *wire) ReadRequestHeader(request *rpc.Request) error {
	w.inFlight <- struct{}{}
	h, err := w.read()
	request.Seq, request.ServiceMethod = h.Seq, h.Method
	return err
}

func (w *wire) ReadRequestBody(body any) error { return toWire(w.decode(body)) }

func (w *wire) WriteResponse(response *rpc.Response, body any) error {
	<-w.inFlight
	err := w.write(header{Seq: response.Seq, Error: response.Error}, body)
	if errors.Is(err, errTooLarge) {
		return w.write(header{Seq: response.Seq, Error: toWire(err).Error()}, nil)
	}
	return err
}

// toWire puts an error's code into its text, which is all that net/rpc carries.
func toWire(err error) error {
	if err == nil {
		return nil
	}
	coded := domain.AsError(err)
	return errors.New(string(coded.Code) + " " + coded.Message)
}

func fromWire(err rpc.ServerError) error {
	code, message, _ := strings.Cut(string(err), " ")
	if code == "rpc:" {
		return domain.Errorf(domain.CodeIdentityMismatch, "the signer does not know this call: run desk and signer from the same build")
	}
	return &domain.Error{Code: domain.Code(code), Message: message}
}
