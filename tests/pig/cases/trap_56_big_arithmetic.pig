big = LOAD '$data/big.tsv' AS (d:bigdecimal, i:biginteger);
decimals = FOREACH big GENERATE d, d + 1.10BD, d - i, d * d, d / 3BD, d / i, 1BD / d, -d, d + 0.1, d * 2;
STORE decimals INTO '$out/decimals';
integers = FOREACH big GENERATE i, i + 1BI, i * i, i / 2, 100BI / i, i % 7BI, -i, i + 2.9, -5BI;
STORE integers INTO '$out/integers';
compared = FOREACH big GENERATE d, (d == 1.5BD ? 1 : 0), (d > i ? 1 : 0), (i <= 7 ? 1 : 0);
STORE compared INTO '$out/compared';
