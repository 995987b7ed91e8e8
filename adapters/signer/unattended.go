package signer

import (
	"errors"
	"fmt"
	"os"

	"github.com/zalando/go-keyring"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
)

// Credential names the signer's passphrase, to systemd and to the system's credential store.
const Credential = "mandate-signer"

// CredentialFile is the passphrase file that systemd has handed to this process, or "".
func CredentialFile() string {
	if dir := folder(os.Getenv("CREDENTIALS_DIRECTORY")); dir != "" && dir.has(Credential) {
		return dir.path(Credential)
	}
	return ""
}

// SavePassphrase puts a passphrase that opens the signer's key into the system's credential store.
func SavePassphrase(dir, passphrase string) error {
	unlocked, err := Unlock(dir, passphrase)
	if err != nil {
		return err
	}
	return keyringError(keyring.Set(Credential, unlocked.Address().String(), passphrase))
}

// ForgetPassphrase takes it out again.
func ForgetPassphrase(dir string) error {
	account, err := keyringAccount(dir)
	if err != nil {
		return err
	}
	return keyringError(keyring.Delete(Credential, account))
}

// UnlockFromKeyring is Unlock with the saved passphrase.
func UnlockFromKeyring(dir string) (*Unlocked, error) {
	account, err := keyringAccount(dir)
	if err != nil {
		return nil, err
	}
	passphrase, err := keyring.Get(Credential, account)
	if err != nil {
		return nil, keyringError(err)
	}
	return Unlock(dir, passphrase)
}

func keyringAccount(dir string) (string, error) {
	if err := Check(dir); err != nil {
		return "", err
	}
	address, err := ownerkey.Address(folder(dir).path(keyFile))
	return address.String(), err
}

func keyringError(err error) error {
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return domain.Errorf(domain.NotFound, "the credential store has no passphrase for this signer: `mandate signer keyring` saves one")
	case err != nil:
		return fmt.Errorf("using the system's credential store: %w", err)
	}
	return nil
}
