package domain

// Question asks a rail for what the rules and planners need, all at one block.
type Question struct {
	Network string
	Sender  Address
	Assets  []Asset // whose balances are wanted; a chain always adds its coin
	Calls   []Call  // to simulate, each by itself
	// Vouchers says that one will be signed, so the assets' pinned EIP-712 domains must hold.
	Vouchers bool
}

// Facts answer a Question. They are journalled with the decision that rested on them.
type Facts struct {
	Block     uint64    `json:"block,omitzero"`
	BlockHash Hash      `json:"blockHash,omitzero"`
	HeadTime  Time      `json:"headTime,omitzero"`
	Nonce     uint64    `json:"nonce,omitzero"` // transactions that the sender has had mined
	Balances  []Balance `json:"balances,omitempty"`
	BaseFee   Amount    `json:"baseFee,omitzero"`
	Tip       Amount    `json:"tip,omitzero"`
	CancelGas uint64    `json:"cancelGas,omitzero"` // a gas limit that is enough for a zero self-send
	Trials    []Trial   `json:"trials,omitempty"`   // one for each call, in order
}

// Balance is what the sender has of a token; the zero address stands for the coin.
type Balance struct {
	Token  Address `json:"token,omitzero"`
	Amount Amount  `json:"amount"`
}

// Trial is the result of simulating one call.
type Trial struct {
	Gas      uint64 `json:"gas,omitzero"`
	FreshGas uint64 `json:"freshGas,omitzero"` // extra gas, should the recipient's balance be empty by the time it is mined
	DataFee  Amount `json:"dataFee,omitzero"`  // what a rollup charges outside the fee cap
	Failure  string `json:"failure,omitempty"` // why the call would not work
}

// Balance is the sender's balance of a token.
func (f *Facts) Balance(token Address) Amount {
	for _, balance := range f.Balances {
		if balance.Token == token {
			return balance.Amount
		}
	}
	return Amount{}
}

// Trial is the result for call i, or the zero Trial if calls were not simulated.
func (f *Facts) Trial(i int) Trial {
	if f == nil || i >= len(f.Trials) {
		return Trial{}
	}
	return f.Trials[i]
}

// Question asks for the balances that a plan needs and, with trials, for a simulation of every step.
func (p *Plan) Question(trials bool) *Question {
	question := &Question{Network: p.Network(), Sender: p.Steps[0].Sender, Vouchers: p.Steps[0].Rail == RailX402}
	for _, total := range p.Totals() {
		question.Assets = append(question.Assets, total.Asset)
	}
	if trials && p.Steps[0].Rail == RailEVM {
		for i := range p.Steps {
			question.Calls = append(question.Calls, p.Steps[i].TrialCall())
		}
	}
	return question
}
