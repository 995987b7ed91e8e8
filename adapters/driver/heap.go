package driver

import "sync"

// ballast is never touched, so it takes no memory.
var ballast []byte //nolint:unused // it only has to exist

// SpaceOutCollections makes the garbage collector wait for 32 MB more between runs. A desk's live heap
// is a few megabytes, at which the collector would run every few dozen calls; a higher percentage would
// instead multiply the memory of a desk with much open work.
var SpaceOutCollections = sync.OnceFunc(func() { ballast = make([]byte, 32<<20) })
