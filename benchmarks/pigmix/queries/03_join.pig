-- Join, then group on the join's key.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
users = LOAD '$data/users' AS (name:chararray, phone, address, city, state, zip:int);
spent = FOREACH views GENERATE user, revenue;
names = FOREACH users GENERATE name;
joined = JOIN names BY name, spent BY user;
result = FOREACH (GROUP joined BY name) GENERATE group, SUM(joined.revenue);
STORE result INTO '$out/result';
