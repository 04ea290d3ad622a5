-- Joins each click to its impression, and reports the impressions that got no click in 30 minutes.
SET batch.interval '1m';
impressions = LOAD 'impressions' USING KafkaLoader('format=json', 'time=at')
              AS (id:chararray, at:long, campaign:chararray);
clicks      = LOAD 'clicks' USING KafkaLoader('format=json', 'time=at') AS (id:chararray, at:long);
STORE impressions INTO 'shown'   USING WindowStore();
STORE clicks      INTO 'clicked' USING WindowStore();

shown   = LOAD 'shown,-30m,0' USING WindowStore();
matched = FOREACH (JOIN clicks BY id, shown BY id)
          GENERATE clicks::id AS id, campaign, clicks::at - shown::at AS delay;
STORE matched INTO 'attributed' USING KafkaStorage('format=json', 'key=id');

-- The oldest minute of `shown`: this batch is the last in which a click can match it.
expiring = LOAD 'shown,-30m,-29m' USING WindowStore();
clicked  = LOAD 'clicked,-30m,0'  USING WindowStore();
joined   = JOIN expiring BY id LEFT OUTER, clicked BY id;
ignored  = FOREACH (FILTER joined BY clicked::id IS NULL) GENERATE expiring::id AS id, campaign;
STORE ignored INTO 'never-clicked' USING KafkaStorage('format=json', 'key=id');
