package chunks

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"durans/internal/protocol/abridge"
)

func newStore(t testing.TB) *Store {
	t.Helper()
	store, err := NewStore()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// link is a client's way to one worker.
type link struct {
	sender   *abridge.Sender
	receiver *Receiver
}

func startWorker(store *Store) link {
	return link{abridge.NewSender(store.Digests()), NewReceiver(store)}
}

// send returns how many whole chunks crossed the link.
func (l link) send(t *testing.T, payload []byte) int {
	t.Helper()
	abridged := l.sender.Abridge(payload)
	got, err := l.receiver.Expand(abridged)
	if err != nil || !bytes.Equal(got, payload) || len(abridged) > abridge.MaxAbridged(len(payload)) {
		t.Fatalf("%d bytes were sent as %d and came out as %d (%v)", len(payload), len(abridged), len(got), err)
	}
	return (len(abridged) - len(payload)%abridge.Size) / abridge.Size
}

func TestEachChunkCrossesOnce(t *testing.T) {
	store, image, amended := newStore(t), randomBytes(1, 10*abridge.Size+100), randomBytes(2, 3*abridge.Size)
	first := startWorker(store)
	sent := []int{first.send(t, image), first.send(t, append([]byte("another device"), image...)), first.send(t, make([]byte, 5*abridge.Size))}
	first.receiver.KeepOwn(amended)
	second := startWorker(store)
	sent = append(sent, second.send(t, image), second.send(t, amended), second.send(t, nil), startWorker(newStore(t)).send(t, image))
	if want := []int{10, 0, 1, 0, 0, 0, 10}; !slices.Equal(sent, want) {
		t.Errorf("sent %v chunks, want %v", sent, want)
	}
}

func TestChunksOverTheLimitAreSentAgain(t *testing.T) {
	store, image := newStore(t), randomBytes(1, 10*abridge.Size)
	for _, want := range []int{10, 6} {
		l := startWorker(store)
		l.sender.Limit = 4
		if got := l.send(t, image); got != want || len(store.Digests()) != 4*abridge.DigestSize {
			t.Errorf("sent %d chunks, want %d; the store lists %d bytes", got, want, len(store.Digests()))
		}
	}
}

func TestDamageIsFoundAndCostsOneWorker(t *testing.T) {
	store, image := newStore(t), randomBytes(1, 10*abridge.Size)
	startWorker(store).send(t, image)
	for _, place := range []int64{2, 7} {
		if _, err := store.file.WriteAt([]byte("damage"), indexSize+place*abridge.Size+9); err != nil {
			t.Fatal(err)
		}
	}
	second := startWorker(store)
	if _, err := second.receiver.Expand(second.sender.Abridge(image)); !errors.Is(err, errDamaged) {
		t.Fatalf("got %v", err)
	}
	if got := startWorker(store).send(t, image); got != 2 {
		t.Errorf("sent %d chunks again, want 2", got)
	}
}

func TestAWorkerKeepsWhatTheStoreCannot(t *testing.T) {
	store, image := newStore(t), randomBytes(1, 3*abridge.Size)
	l := startWorker(store)
	store.Close()
	if first, second := l.send(t, image), l.send(t, image); first != 3 || second != 0 {
		t.Errorf("sent %d and %d chunks", first, second)
	}
}

func FuzzExpand(f *testing.F) {
	sender := abridge.NewSender(nil)
	f.Add(sender.Abridge(make([]byte, 2*abridge.Size+3)))
	f.Add(sender.Abridge(make([]byte, abridge.Size)))
	f.Add([]byte{255, 255, 255, 255, abridge.Kept})
	receiver := NewReceiver(newStore(f))
	f.Fuzz(func(t *testing.T, abridged []byte) {
		if payload, err := receiver.Expand(abridged); err == nil && len(abridged) > abridge.MaxAbridged(len(payload)) {
			t.Errorf("%d bytes gave only %d", len(abridged), len(payload))
		}
	})
}
