texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
groups = FOREACH texts GENERATE REPLACE(s, '(a)', '$1x'), REPLACE(s, '(a)', '$10'), REPLACE(s, 'a', CONCAT('\\', '$0$0')), REPLACE(s, '(a)|(b)', '[$2]'), REPLACE(s, 'a', '$2'), REPLACE(s, 'a', '$'), REPLACE(s, ',', '\\\\');
STORE groups INTO '$out/groups';
empty = FOREACH texts GENERATE REPLACE(SUBSTRING(s, 0, 4), 'a*', '-'), REPLACE(s, '\\s*', ''), REPLACE(s, '^', '>'), REPLACE(s, '^\\s+|\\s+$', ''), REPLACE(s, 'b*?', '');
STORE empty INTO '$out/empty';
wrong = FOREACH texts GENERATE s, REPLACE(s, '(', 'x'), REPLACE(s, '*', 'x'), REPLACE(s, '{', 'x'), REPLACE(s, '\\y', 'x'), REPLACE(s, p, 'x'), REPLACE(s, 'a', p), REPLACE('a,b', ',', p);
STORE wrong INTO '$out/wrong';
