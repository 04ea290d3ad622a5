-- Sort by several fields.
views = LOAD '$data/page_views' AS (user, action, timespent:int, query_term, ip_addr, timestamp,
    revenue:double, page_info, page_links);
result = ORDER views BY query_term, revenue DESC, timespent;
STORE result INTO '$out/result';
