package engine

import "slices"

// digestWidth is below every engine's limit on a function's arguments.
const digestWidth = 40

// RowDigest renders the digest of any number of literals.
func RowDigest(d WriteDialect, literals []string) string {
	if len(literals) <= digestWidth {
		return d.DigestOf(append([]string{"'row'"}, literals...)) // a table may have no columns
	}
	var parts []string
	for chunk := range slices.Chunk(literals, digestWidth) {
		parts = append(parts, d.DigestOf(chunk))
	}
	return RowDigest(d, parts)
}
