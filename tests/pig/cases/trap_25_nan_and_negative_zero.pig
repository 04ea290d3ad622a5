doubles = LOAD '$data/doubles.txt' AS (d:double);
others = LOAD '$data/doubles.txt' AS (e:double);
constants = FOREACH doubles GENERATE d, (d == 0.0 ? 1 : 0), (d < 0 ? 1 : 0), (d >= 0.0 ? 1 : 0), (d == d ? 1 : 0), (d > 1e300 ? 1 : 0), ((float)d != 0.0F ? 1 : 0);
STORE constants INTO '$out/constants';
special = FILTER others BY e * e == 0.0 OR e > 1e308;
pairs = FOREACH (CROSS doubles, special) GENERATE d, e, (d == e ? 1 : 0), (d < e ? 1 : 0);
STORE pairs INTO '$out/pairs';
extremes = FOREACH (GROUP doubles ALL) GENERATE MAX(doubles.d), MIN(doubles.d);
STORE extremes INTO '$out/extremes';
