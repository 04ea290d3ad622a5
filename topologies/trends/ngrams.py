import re

LONGEST = 3


@outputSchema("ngrams:{(ngram:chararray)}")
def ngrams(query):
    """Each run of one to three words in a query, once, in lower case."""
    words = re.findall(r"\w+", (query or "").lower())
    runs = (words[i : i + n] for n in range(1, LONGEST + 1) for i in range(len(words) - n + 1))
    return sorted({" ".join(run) for run in runs})
