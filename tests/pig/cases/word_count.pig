lines = LOAD '$data/sentences.txt' AS (line:chararray);
words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line));
counts = FOREACH (GROUP words BY $0) GENERATE $0, COUNT($1), COUNT_STAR($1);
STORE counts INTO '$out/counts';
bags = FOREACH lines GENERATE TOKENIZE(line), TOKENIZE(line, 'oe]^') AS other;
STORE bags INTO '$out/bags';
