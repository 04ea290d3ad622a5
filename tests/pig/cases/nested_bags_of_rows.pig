nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
lines = LOAD '$data/sentences.txt' AS (line:chararray);
ragged = LOAD '$data/ragged.tsv';
loaded = FOREACH (FILTER nested BY b IS NOT NULL) { big = FILTER b BY n > 1; GENERATE t, big, COUNT(big); }
STORE loaded INTO '$out/loaded';
words = FOREACH (FOREACH (FILTER lines BY line IS NOT NULL) GENERATE TOKENIZE(line) AS all_words) { unique = DISTINCT all_words; GENERATE SIZE(all_words), COUNT(unique); }
STORE words INTO '$out/words';
untyped = FOREACH (GROUP ragged BY $0) { wide = FILTER ragged BY $2 IS NOT NULL; firsts = DISTINCT ragged.$1; GENERATE group, wide, firsts; }
STORE untyped INTO '$out/untyped';
