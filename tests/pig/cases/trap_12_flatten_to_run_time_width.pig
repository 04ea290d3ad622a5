lines = LOAD '$data/sentences.txt' AS (line:chararray);
spread = FOREACH (FILTER lines BY line IS NOT NULL) GENERATE FLATTEN(STRSPLIT(line, ' ')) AS (x, y), 'end';
STORE spread INTO '$out/spread';
picked = FOREACH spread GENERATE y, $2;
STORE picked INTO '$out/picked';
