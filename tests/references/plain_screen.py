"""Which k-mers the screen samples, on strings. A base in lower case is unsure."""

from references.plain_reads import reverse_complement

K = 28
MUST_DIFFER = (1, 0, 1, 1, 0, 0, 1)


def sampled_kmers(bases, tests):
    """Each as the lesser of its strands."""
    kmers = []
    for start in range(len(bases) - K + 1):
        kmer = bases[start : start + K]
        is_keto = [base in "GTgt" for base in kmer]
        passes = all((is_keto[at] != is_keto[-1 - at]) == MUST_DIFFER[at] for at in range(tests))
        if passes and sum(map(str.islower, kmer)) <= K // 2:
            kmers.append(min(kmer.upper(), reverse_complement(kmer.upper())))
    return kmers
