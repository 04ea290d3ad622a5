-- Reports each device once when it has sent nothing for five minutes.
SET batch.interval '10s';
beats = LOAD 'heartbeats' USING KafkaLoader('format=json', 'time=at') AS (device:chararray, at:long);
STORE beats INTO 'heard' USING WindowStore();

-- A device falls silent in the batch in which its last heartbeat leaves the five minutes.
recent  = LOAD 'heard,-5m,0'     USING WindowStore();
leaving = LOAD 'heard,-310s,-5m' USING WindowStore();
gone    = FILTER (COGROUP leaving BY device, recent BY device) BY IsEmpty(recent);
silent  = FOREACH gone GENERATE group AS device, MAX(leaving.at) AS last_heard;
STORE silent INTO 'silent-devices' USING KafkaStorage('format=json', 'key=device');
