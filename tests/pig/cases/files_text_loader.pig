lines = LOAD '$data/files/line_ends.txt' USING TextLoader() AS (line:chararray);
sizes = FOREACH lines GENERATE line, SIZE(line), (line IS NULL ? 1 : 0);
STORE sizes INTO '$out/sizes';
bytes = LOAD '$data/files/latin1.txt' USING TextLoader;
STORE bytes INTO '$out/bytes';
