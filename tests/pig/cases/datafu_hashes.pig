texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
DEFINE Short datafu.pig.hash.MD5('base64');
DEFINE One datafu.pig.hash.SHA('1');
DEFINE Longest datafu.pig.hash.SHA('512');
known = FILTER texts BY s IS NOT NULL;
x = FOREACH known GENERATE datafu.pig.hash.MD5(s), Short(s), datafu.pig.hash.SHA(s), One(s), Longest(s);
STORE x INTO '$out/x';
