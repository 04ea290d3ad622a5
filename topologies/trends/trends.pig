-- The n-grams that are searched for much more in the last hours than in the same hours yesterday.

%default recent   '-4h,0'      -- the last hours
%default baseline '-28h,-24h'  -- the hours to compare them with
%default interval  10m         -- how often to report
%default top       5           -- the most n-grams in one report
%default min_count 3           -- the searches that an n-gram needs in the last hours
%default min_rise  2.0         -- how many times more likely it must have become
%default searches  searches    -- the topics
%default trends    trends

SET batch.interval '$interval';
REGISTER 'ngrams.py' USING python AS text;

searches = LOAD '$searches' USING KafkaLoader() AS (user:chararray, time:chararray, query:chararray);
ngrams   = FOREACH searches GENERATE FLATTEN(text.ngrams(query)) AS ngram;
STORE ngrams INTO 'seen' USING WindowHbaseStore('counts');

today     = LOAD 'seen,$recent'   USING WindowHbaseStore('counts') AS (ngram, n);
yesterday = LOAD 'seen,$baseline' USING WindowHbaseStore('counts') AS (ngram, n);
all_today     = FOREACH (GROUP today ALL)     GENERATE SUM(today.n) AS total,     COUNT(today) AS vocabulary;
all_yesterday = FOREACH (GROUP yesterday ALL) GENERATE SUM(yesterday.n) AS total, COUNT(yesterday) AS vocabulary;

-- Only what was searched for in this batch is scored, so a batch costs the same for any window.
active   = DISTINCT ngrams;
counted  = JOIN active BY ngram, today BY ngram;
compared = JOIN counted BY active::ngram LEFT OUTER, yesterday BY ngram;
counts   = FOREACH compared GENERATE active::ngram AS ngram, today::n AS now,
               (yesterday::n IS NULL ? 0L : yesterday::n) AS before;

-- Add-one smoothing gives an n-gram that is new today a small probability yesterday, and not zero.
scored = FOREACH counts GENERATE ngram, now, before,
             ((now + 1.0) / (all_today.total + all_today.vocabulary))
             / ((before + 1.0) / (all_yesterday.total + all_yesterday.vocabulary)) AS rise;
-- Until the job has seen the whole baseline, everything would seem to have risen.
rising = FILTER scored BY now >= $min_count AND rise >= $min_rise AND WINDOW_FULL('yesterday');
best   = LIMIT (ORDER rising BY rise DESC, ngram) $top;
report = FOREACH best GENERATE BATCH_END() AS time, ngram, now, before, rise;
STORE report INTO '$trends' USING KafkaStorage('format=json');
