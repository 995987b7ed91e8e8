package signer

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"os"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
)

// NetworksDigest is equal for two lists of networks only if they agree in everything, URLs included.
func NetworksDigest(networks []config.Network) domain.Hash {
	return sha256.Sum256(encodeNetworks(networks))
}

func encodeNetworks(networks []config.Network) []byte {
	return must(json.Marshal(append([]config.Network{}, networks...)))
}

// settingsCipher both hides the URLs, which hold API keys, and shows that the owner chose them.
func settingsCipher(key *spendingKey) cipher.AEAD {
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key.secret("settings")))))
}

func (f folder) writeSettings(key *spendingKey, networks []config.Network) error {
	return f.write(settingsFile, settingsCipher(key).Seal(nil, nil, encodeNetworks(networks), nil))
}

func (f folder) settings(key *spendingKey) (networks []config.Network, err error) {
	text, err := os.ReadFile(f.path(settingsFile))
	if err == nil {
		text, err = settingsCipher(key).Open(nil, nil, text, nil)
	}
	if err != nil || json.Unmarshal(text, &networks) != nil {
		return nil, domain.Errorf(domain.Unauthorized,
			"the signer's settings in %s are missing, damaged or not written with its key: check mandate.toml, then run `mandate signer configure`", f)
	}
	return networks, nil
}
