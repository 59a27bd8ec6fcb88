package secret

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"drawbridge/backend/fault"
)

// maskRecord is a file whose presence says that a connection has a key, so that none is ever made twice.
type maskRecord struct {
	Stored string `json:"stored,omitempty"`
	Key    string `json:"key,omitempty"` // when neither the keyring nor the vault was to be had
}

// MaskKey returns the key of a connection's hash mask. It is made on first use, and is the same in every process.
func (k *Keeper) MaskKey(ctx context.Context, connectionID string) (string, error) {
	if key, known := k.maskKeys.Load(connectionID); known {
		return key.(string), nil
	}
	record, err := k.readMaskRecord(connectionID)
	if errors.Is(err, fs.ErrNotExist) {
		err = alone(ctx, k.maskPath(connectionID), func() (err error) {
			if record, err = k.readMaskRecord(connectionID); errors.Is(err, fs.ErrNotExist) {
				record, err = k.makeMaskKey(ctx, connectionID)
			}
			return err
		})
	}
	if err != nil {
		return "", err
	}
	key := record.Key
	if key == "" {
		if key, err = k.Get(ctx, record.Stored, maskName(connectionID)); errors.Is(err, errMissing) {
			return "", maskKeyLost()
		} else if err != nil {
			return "", err
		}
	}
	k.maskKeys.Store(connectionID, key)
	return key, nil
}

// MaskKeyPlace is empty for a key that is in a file, or not made yet.
func (k *Keeper) MaskKeyPlace(connectionID string) string {
	record, _ := k.readMaskRecord(connectionID)
	return record.Stored
}

// DeleteMaskKey is for a connection that has been removed.
func (k *Keeper) DeleteMaskKey(ctx context.Context, connectionID string) error {
	k.maskKeys.Delete(connectionID)
	record, err := k.readMaskRecord(connectionID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if record.Stored != "" {
		err = k.Delete(ctx, record.Stored, maskName(connectionID))
	}
	path := k.maskPath(connectionID)
	_ = os.Remove(path + ".lock")
	return errors.Join(err, os.Remove(path))
}

func (k *Keeper) makeMaskKey(ctx context.Context, connectionID string) (record maskRecord, err error) {
	key := hex.EncodeToString(randomBytes(32))
	switch {
	case k.keyring.probe(ctx) == nil:
		record.Stored, err = k.PutIn(ctx, InKeyring, maskName(connectionID), key)
	case ctx.Err() != nil:
		err = ctx.Err() // an impatient caller is no reason to settle for a file
	case k.Vault().Unlocked:
		record.Stored, err = k.PutIn(ctx, InVault, maskName(connectionID), key)
	default:
		record.Key = key
	}
	if err != nil {
		return record, err
	}
	content, _ := json.Marshal(record)
	return record, replaceFile(k.maskPath(connectionID), content)
}

func (k *Keeper) readMaskRecord(connectionID string) (record maskRecord, err error) {
	content, err := os.ReadFile(k.maskPath(connectionID))
	if err != nil {
		return record, fileFault(err)
	}
	if json.Unmarshal(content, &record) != nil || record == (maskRecord{}) {
		return maskRecord{}, maskKeyLost()
	}
	return record, nil
}

func (k *Keeper) maskPath(connectionID string) string {
	return filepath.Join(k.dir, "mask-keys", url.QueryEscape(connectionID)+".json")
}

func maskName(connectionID string) string { return connectionID + "/mask-key" }

func maskKeyLost() error {
	return fault.New(fault.Unavailable, "the key of this connection's hash mask is lost").
		WithHint("The operator can restore it, or delete the connection's file under mask-keys in the data folder, " +
			"which changes every hash.")
}
