-- Sums up each visit to a site: one user's clicks, until they pause for 30 minutes.
SET batch.interval '1m';
clicks = LOAD 'clicks' USING KafkaLoader('format=json', 'time=at')
         AS (user:chararray, at:long, page:chararray);
-- With max=, a robot that never pauses cannot fill the memory.
STORE clicks INTO 'visits' USING SessionStore('key=user', 'gap=30m', 'time=at', 'max=4h');

visits  = LOAD 'visits' USING SessionStore();
summary = FOREACH visits GENERATE key AS user, MilliSecondsBetween(end, start) AS length,
              COUNT(rows) AS clicks, BagToString(rows.page, '>') AS path;
STORE summary INTO 'visit-summaries' USING KafkaStorage('format=json', 'key=user');
