package suite

import (
	"flag"
	"math/rand/v2"
	"strings"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the generated tests")
	scale = flag.Int("scale", 1, "how many times more statements the generated tests try")
)

// grammar maps a name to its alternatives, in which {name} stands for another's expansion. Deep down only the
// first alternative is taken, so that one must lead to an end.
type grammar map[string][]string

func (g grammar) expand(random *rand.Rand, name string, depth int) string {
	alternatives := g[name]
	text := alternatives[0]
	if depth > 0 || !strings.Contains(strings.Join(alternatives, ""), "{") {
		text = alternatives[random.IntN(len(alternatives))]
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "{")
		if out.WriteString(before); !found {
			return out.String()
		}
		name, text, _ = strings.Cut(rest, "}")
		out.WriteString(g.expand(random, name, depth-1))
	}
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }
