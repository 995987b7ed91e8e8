package facilitator

import (
	"context"
	"errors"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// settle has a voucher paid, and returns its transaction if there is one. Of all the calls for one
// voucher at most one succeeds, because a seller delivers once for every success.
func (f *Facilitator) settle(ctx context.Context, settlement domain.Settlement) (transaction string, _ *refusal) {
	receipt, err := f.Desk.Settle(ctx, Requester, settlement)
	if err != nil {
		return "", f.refusalOf(err, unexpectedSettleError)
	}
	key := domain.KeyOf(Requester, receipt.OperationID)
	if !receipt.Repeated {
		f.unanswered.Add(key, struct{}{})
	}
	if receipt, err = f.await(ctx, key); err != nil {
		return "", f.refusalOf(err, unexpectedSettleError)
	}
	step := receipt.Steps[0]
	if step.TransactionHash != nil {
		transaction = *step.TransactionHash
	}
	switch {
	case ctx.Err() != nil: // nobody is listening, so the success is kept for a retry
	case step.State == domain.StepVerified && f.unanswered.Remove(key):
		return transaction, nil
	case step.State == domain.StepVerified:
		return transaction, refuse(nonceUsed, "the voucher was paid in this transaction, for an earlier call")
	case step.State == domain.StepMismatched:
		return transaction, refuse(transferMismatch, "%s", step.Detail)
	case step.State == domain.StepReverted:
		return transaction, refuse(transactionFailed, "the transaction reverted")
	case receipt.Status.Ended() || step.State == domain.StepCancelled:
		return "", refuse(unexpectedSettleError, "the voucher could not be settled in time, and nothing was paid")
	}
	return transaction, refuse(settlementPending, "the transaction is not confirmed yet, and may still be: repeat this call")
}

// await waits for an outcome. A settlement that has not even been signed by then is cancelled:
// sellers give up on an answer without a transaction, and the payer would pay for nothing.
func (f *Facilitator) await(ctx context.Context, key domain.OperationKey) (desk.Receipt, error) {
	waiting, cancel := context.WithTimeout(ctx, f.Settings.Wait)
	defer cancel()
	receipt, err := f.Desk.AwaitSettlement(waiting, key)
	if err != nil || receipt.Steps[0].State != domain.StepPending || !errors.Is(waiting.Err(), context.DeadlineExceeded) {
		return receipt, err
	}
	if why := receipt.Steps[0].WaitingFor; why != nil {
		f.warnings.Do(func() { f.Logger.Warn("a settlement was not signed in time", "waitingFor", *why) })
	}
	return f.Desk.Cancel(Requester, key)
}
