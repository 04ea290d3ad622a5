%default data 'not this'
%default least 30
%declare city `echo '  Paris  '`
%declare first `echo one; echo two`
%declare both "$city/${first}s"
%declare path a-b/c.d
%declare ended 10;
%declare quoted 'x';
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
-- $absent
a = FOREACH people GENERATE name, $least, '$both', '\$least', '$path', '$ended', '$quoted', $1;
STORE a INTO '$out/a';
%declare least 31
b = FOREACH people GENERATE $least;
STORE b INTO '$out/b';
