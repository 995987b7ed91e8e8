package app

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
)

// doors are the desk's listeners. One is always plain HTTP on loopback, for the CLI and local agents.
type doors struct {
	listeners  []net.Listener
	browserURL string // on localhost, since passkeys refuse an IP address
}

func (a *App) listen() (doors, error) {
	var d doors
	open := func(address string) (*net.TCPAddr, error) {
		listener, err := net.Listen("tcp", address)
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil, domain.Errorf(domain.WrongState, "another program is listening on %s: stop it, or choose another address with --listen", address)
		}
		if err != nil {
			return nil, fmt.Errorf("listening on %s: %w", address, err)
		}
		d.listeners = append(d.listeners, listener)
		a.onClose(func() error { _ = listener.Close(); return nil }) // the server has closed it, if it got that far
		return listener.Addr().(*net.TCPAddr), nil                   //nolint:forcetypeassert // it listens on TCP
	}
	local, err := open(a.Listen)
	if err != nil {
		return d, err
	}
	if a.config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(a.config.TLSCert, a.config.TLSKey)
		if err != nil {
			return d, fmt.Errorf("reading tls_cert and tls_key: %w", err)
		}
		d.listeners[0] = tls.NewListener(d.listeners[0], &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	if a.config.TLSCert != "" || !local.IP.IsLoopback() && !local.IP.IsUnspecified() {
		address := config.DefaultListen
		if _, port, _ := net.SplitHostPort(a.Listen); port == "0" {
			address = "127.0.0.1:0"
		}
		if local, err = open(address); err != nil {
			return d, fmt.Errorf("the desk also needs plain HTTP on loopback, so its public address must have another port: %w", err)
		}
	}
	host, port := local.IP.String(), strconv.Itoa(local.Port)
	if local.IP.IsUnspecified() {
		host = "127.0.0.1"
	} else if host == "127.0.0.1" {
		// Browsers try ::1 first for localhost. Whoever listened there would get sign-in links and the
		// workspace's origin. A machine without IPv6 has no such address.
		if _, err := open(net.JoinHostPort("::1", port)); err != nil && domain.AsError(err).Code == domain.WrongState {
			return d, err
		}
	}
	a.URL, d.browserURL = "http://"+net.JoinHostPort(host, port), "http://localhost:"+port
	return d, nil
}
