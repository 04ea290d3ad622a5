SET pig.datetime.default.tz 'America/New_York';
rows = LOAD '$data/durations.tsv' AS (text:chararray, duration:chararray);
a = FOREACH rows GENERATE ToDate(text), ToDate(text, 'yyyy-MM-dd\'T\'HH:mm:ss') AS b, ToDate(CONCAT(text, 'Z')), ToDate(0L), ToDate(CONCAT(text, '+01'), 'yyyy-MM-dd\'T\'HH:mm:ssZ');
STORE a INTO '$out/a';
