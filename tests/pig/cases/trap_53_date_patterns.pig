texts = LOAD '$data/date_patterns.tsv' AS (text:chararray, pattern:chararray, zone:chararray);
read = FOREACH texts GENERATE text, ToDate(text, pattern), ToDate(text, pattern, zone), ToDate2ARGS(text, pattern), ToDate3ARGS(text, pattern, 'Asia/Kolkata');
STORE read INTO '$out/read';
written = FOREACH texts GENERATE ToString(ToDate(text, pattern, zone), pattern);
STORE written INTO '$out/written';
times = LOAD '$data/zoned.txt' AS (t:datetime);
letters = FOREACH times GENERATE ToString(t), ToString(t, 'G C Y yy yyyy xxxx ww e E EEEE D M MM MMM MMMM d a K h H k mm ss S SSS SSSSS z Z ZZ ZZZ \'T\'\'\'');
STORE letters INTO '$out/letters';
