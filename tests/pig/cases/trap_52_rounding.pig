doubles = LOAD '$data/doubles.txt' AS (d:double);
whole = FOREACH doubles GENERATE d, ROUND(d), ROUND((float)d), DoubleRound(d), FloatRound((float)d), ROUND((int)d), ROUND((long)d);
STORE whole INTO '$out/whole';
numbers = LOAD '$data/rounding.tsv' AS (x:double, n:int);
places = FOREACH numbers GENERATE x, ROUND_TO(x, n), ROUND_TO(x, 1), DoubleRoundTo(x, n), ROUND_TO(x, n, 0), ROUND_TO(x, n, 1), ROUND_TO(x, n, 2), ROUND_TO(x, n, 3), ROUND_TO(x, n, 4), ROUND_TO(x, n, 5);
STORE places INTO '$out/places';
floats = FOREACH (FILTER numbers BY x < 1e30) GENERATE ROUND_TO((float)x, n), FloatRoundTo((float)x, 1), ROUND_TO(n, 1);
STORE floats INTO '$out/floats';
