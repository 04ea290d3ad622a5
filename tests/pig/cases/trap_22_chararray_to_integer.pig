numbers = LOAD '$data/numbers.txt' AS (x:chararray);
a = FOREACH numbers GENERATE x, (int)x AS i, (long)x AS l;
STORE a INTO '$out/a';
