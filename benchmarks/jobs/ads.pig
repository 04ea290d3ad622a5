-- Views of each ad, in every ten seconds of JSON events.
SET batch.interval '10s';
events = LOAD '$source' USING KafkaLoader('format=json') AS (ad_id:chararray, event_type:chararray);
views  = FILTER events BY event_type == 'view';
counts = FOREACH (GROUP views BY ad_id) GENERATE ToUnixTime(BATCH_END()) AS w, group AS k, COUNT(views) AS n;
STORE counts INTO '$sink' USING KafkaStorage('format=json');
