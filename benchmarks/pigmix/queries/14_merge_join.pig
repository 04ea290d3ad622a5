-- Join two sorted tables.
views = LOAD '$data/page_views_sorted' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
users = LOAD '$data/users_sorted' AS (name:chararray, phone, address, city, state, zip:int);
spent = FOREACH views GENERATE user, revenue;
names = FOREACH users GENERATE name;
result = JOIN spent BY user, names BY name USING 'merge';
STORE result INTO '$out/result';
