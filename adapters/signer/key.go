package signer

import (
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/sha256"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/domain"
)

// spendingKey implements signing.Key with EIP-1559 transactions.
type spendingKey struct {
	private *ecdsa.PrivateKey
	address domain.Address
}

func newSpendingKey(private *ecdsa.PrivateKey) *spendingKey {
	return &spendingKey{private: private, address: domain.Address(crypto.PubkeyToAddress(private.PublicKey))}
}

// secret derives a key for one purpose, which only someone who can unlock the keystore knows.
func (k *spendingKey) secret(purpose string) []byte {
	return must(hkdf.Key(sha256.New, crypto.FromECDSA(k.private), nil, "mandate/signer/"+purpose+"/1", 32))
}

func (k *spendingKey) Sign(t domain.Transaction) (domain.Hash, []byte, error) {
	if t.From != k.address || t.ChainID == 0 {
		return domain.Hash{}, nil, domain.Invalidf("the transaction is not this key's, or names no chain")
	}
	chain, to := new(big.Int).SetUint64(t.ChainID), common.Address(t.To)
	signed, err := types.SignNewTx(k.private, types.NewLondonSigner(chain), &types.DynamicFeeTx{
		ChainID: chain, Nonce: t.Nonce, To: &to, Value: t.Value.Big(), Data: t.Data,
		Gas: t.Gas, GasFeeCap: t.MaxFee.Big(), GasTipCap: t.Tip.Big(),
	})
	if err != nil {
		return domain.Hash{}, nil, err
	}
	raw, err := signed.MarshalBinary()
	return domain.Keccak(raw), raw, err
}

func (k *spendingKey) SignVoucher(voucher domain.Voucher, chainID uint64, token domain.TokenDomain) ([]byte, error) {
	digest := voucher.Digest(chainID, token)
	signature, err := crypto.Sign(digest[:], k.private)
	if err == nil {
		signature[crypto.RecoveryIDOffset] += 27
	}
	return signature, err
}

var errForeignBytes = domain.Invalidf("the bytes are no transaction of the kind that a signer makes")

func (k *spendingKey) Open(raw []byte) (domain.Transaction, domain.Hash, error) {
	var tx types.Transaction
	if tx.UnmarshalBinary(raw) != nil || tx.Type() != types.DynamicFeeTxType || tx.To() == nil || len(tx.AccessList()) > 0 ||
		tx.ChainId().Sign() == 0 || !tx.ChainId().IsUint64() {
		return domain.Transaction{}, domain.Hash{}, errForeignBytes
	}
	from, err := types.Sender(types.NewLondonSigner(tx.ChainId()), &tx)
	t := domain.Transaction{
		ChainID: tx.ChainId().Uint64(), From: domain.Address(from), Nonce: tx.Nonce(), Gas: tx.Gas(),
		Call: domain.Call{To: domain.Address(*tx.To()), Data: tx.Data()},
	}
	if err != nil || t.Value.UnmarshalBinary(tx.Value().Bytes()) != nil ||
		t.MaxFee.UnmarshalBinary(tx.GasFeeCap().Bytes()) != nil || t.Tip.UnmarshalBinary(tx.GasTipCap().Bytes()) != nil {
		return domain.Transaction{}, domain.Hash{}, errForeignBytes
	}
	return t, domain.Hash(tx.Hash()), nil
}
