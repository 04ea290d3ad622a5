-- Join with a small table.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
power_users = LOAD '$data/power_users' AS (name:chararray, phone, address, city, state, zip:int);
spent = FOREACH views GENERATE user, revenue;
names = FOREACH power_users GENERATE name;
result = JOIN spent BY user, names BY name USING 'replicated';
STORE result INTO '$out/result';
