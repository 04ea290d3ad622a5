texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
x = FOREACH texts GENERATE TRIM(s), LTRIM(s), RTRIM(s), SIZE(RTRIM(CONCAT(s, ' \n'))), UCFIRST(s), LCFIRST(s), UPPER(s), LOWER(s);
STORE x INTO '$out/x';
