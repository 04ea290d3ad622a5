-- How often each word appears, in every ten seconds of a topic of sentences.
%default sentences sentences
%default counts word-counts

SET batch.interval '10s';
lines  = LOAD '$sentences' USING KafkaLoader('format=raw') AS (line:chararray);
words  = FOREACH lines GENERATE FLATTEN(TOKENIZE(LOWER(line))) AS word;
counts = FOREACH (GROUP words BY word) GENERATE BATCH_END() AS time, group AS word, COUNT(words) AS n;
STORE counts INTO '$counts' USING KafkaStorage('format=json', 'key=word');
