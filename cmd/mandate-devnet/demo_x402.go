package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/x402"
	"github.com/mandate-desk/mandate/cmd/internal/demo"
	"github.com/mandate-desk/mandate/domain"
)

func init() {
	stories = append(stories, story{name: "x402", summary: "Purchases from a paid API through Mandate's facilitator, up to a window limit", prepare: prepareX402, play: playX402})
}

var forecaster = common.HexToAddress("0x3333333333333333333333333333333333333333")

func prepareX402(s *site) error {
	s.config += fmt.Sprintf("\n[facilitator]\npayees = [%q]\n\n[facilitator.networks.%s]\ndaily_gas = \"1\"\nminimum.USDC = \"0.001\"\n", forecaster.Hex(), network)
	return nil
}

func playX402(s *site) ending {
	receipts := demo.Purchases(s.Stage, s.sellForecasts(s.facilitate()))
	var units *big.Int
	s.Do(func() (err error) {
		units, err = s.chain.TokenBalance(devnet.USDC, forecaster)
		return err
	})
	if s.Err != nil {
		return ending{}
	}
	s.Tell("\nOn the chain, the seller now holds %s USDC. The wallet has %s USDC left, and %s ETH: the facilitator paid the gas.\n",
		domain.AmountFromBytes(units.Bytes()).Format(6), s.Balance("USDC"), s.Balance("ETH"))
	return ending{Receipts: receipts}
}

var facilitatorURL = regexp.MustCompile(`answers at (\S+),`)

// facilitate starts `mandate facilitator` with a funded gas key, and returns its URL.
func (s *site) facilitate() (url string) {
	var key struct{ Address common.Address }
	setup := s.run("facilitator", "init", "--json", "--passphrase-file", s.passphraseFile())
	s.Do(func() error { return json.Unmarshal([]byte(setup), &key) })
	s.Do(func() error { return s.chain.Fund(key.Address, devnet.Ether(1)) })
	pid := s.serve("facilitator", "--listen", "127.0.0.1:0", "--passphrase-file", s.passphraseFile())
	s.Do(func() error {
		ctx, cancel := context.WithTimeout(s.Ctx, startTimeout)
		defer cancel()
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "facilitator.log")) // it is read again
			if found := facilitatorURL.FindSubmatch(log); found != nil {
				url = string(found[1])
				return nil
			}
		}
		return fmt.Errorf("the facilitator did not start: %w", ctx.Err())
	})
	s.Tell("Mandate's facilitator is process %d, at %s. Its gas key is %s.", pid, url, key.Address)
	return url
}

// sellForecasts serves a stand-in for a paid API until the site closes, and returns its URL.
func (s *site) sellForecasts(facilitator string) (url string) {
	seller := x402.Seller{Facilitator: facilitator, Description: "A made-up forecast", Terms: x402.Terms{
		ChainID: s.chain.ChainID(), Domain: domain.TokenDomain{Token: domain.Address(devnet.USDC), Name: "USDC", Version: "2"},
		Payee: domain.Address(forecaster), Amount: domain.NewAmount(20_000),
	}}
	mux := http.NewServeMux()
	mux.Handle("GET /forecast/{city}", seller.Charge(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		city := r.PathValue("city")
		forecast, _ := json.Marshal(struct { // a string and a number
			City    string `json:"city"`
			Celsius int    `json:"celsius"`
		}{city, 3 * len(city)})
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(forecast) // a buyer who has gone needs no answer
	})))
	s.Do(func() error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}
		go server.Serve(listener) //nolint:errcheck // it ends with Close
		context.AfterFunc(s.Ctx, func() { server.Close() })
		url = "http://" + listener.Addr().String()
		return nil
	})
	s.Tell("A seller at %s/forecast/CITY charges 0.02 USDC for a made-up forecast, and settles through it.\n", url)
	return url
}
