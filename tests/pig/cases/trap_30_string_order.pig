signs = LOAD '$data/signs.tsv' AS (sign:chararray, n:int);
sorted_one_key = ORDER signs BY sign;
STORE sorted_one_key INTO '$out/sorted_one_key';
sorted_two_keys = ORDER signs BY n, sign;
STORE sorted_two_keys INTO '$out/sorted_two_keys';
nested_order = FOREACH (GROUP signs ALL) { ordered = ORDER signs BY sign DESC; first = LIMIT ordered 1; GENERATE FLATTEN(first); }
STORE nested_order INTO '$out/nested_order';
ragged = LOAD '$data/ragged.tsv';
sorted_tuples = ORDER (FOREACH ragged GENERATE TOTUPLE(*) AS t) BY t;
STORE sorted_tuples INTO '$out/sorted_tuples';
