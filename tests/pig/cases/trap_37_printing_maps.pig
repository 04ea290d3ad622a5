loaded = LOAD '$data/maps.txt' AS (m:map[int]);
STORE loaded INTO '$out/loaded';
inside = FOREACH loaded GENERATE TOTUPLE(m, 1), ['zebra'#1, 'apple'#2, 'q'#3, 'a'#4];
STORE inside INTO '$out/inside';
