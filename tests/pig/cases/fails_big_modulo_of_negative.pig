big = LOAD '$data/big.tsv' AS (d:bigdecimal, i:biginteger);
a = FOREACH big GENERATE i % -2BI;
STORE a INTO '$out/a';
