-- Name the coaches with a salary over 3000.
SELECT name FROM coaches WHERE salary > 3000;

-- List the ids of visits lasting at most 45 minutes.
SELECT id FROM visits WHERE minutes <= 45;

-- Get the name and age of members in the gold tier.
SELECT name, age FROM members WHERE tier = 'gold';

-- How many members are younger than 30?
SELECT COUNT(*) FROM members WHERE age < 30;

-- What is the highest coach salary?
SELECT MAX(salary) FROM coaches;

-- Sum the minutes of visits to the pool.
SELECT SUM(minutes) FROM visits WHERE room = 'pool';

-- Find the average salary of yoga coaches.
SELECT AVG(salary) FROM coaches WHERE sport = 'yoga';

-- List the unique sports of the coaches.
SELECT DISTINCT sport FROM coaches;

-- Which different tiers have members aged 27 or more?
SELECT DISTINCT tier FROM members WHERE age >= 27;

-- List coach names by increasing salary.
SELECT name FROM coaches ORDER BY salary ASC;

-- Give the name and age of the oldest member.
SELECT name, age FROM members ORDER BY age DESC LIMIT 1;

-- Show each room and its average visit minutes.
SELECT room, AVG(minutes) FROM visits GROUP BY room;

-- Which tiers have fewer than 3 members?
SELECT tier FROM members GROUP BY tier HAVING COUNT(*) < 3;

-- Name the members without an email.
SELECT name FROM members WHERE email IS NULL;

-- Find the coach names starting with R.
SELECT name FROM coaches WHERE name LIKE 'R%';

-- Count the visits of 30 to 60 minutes.
SELECT COUNT(*) FROM visits WHERE minutes BETWEEN 30 AND 60;

-- Name the basic tier members aged at least 22.
SELECT name FROM members WHERE tier = 'basic' AND age >= 22;

-- Name the coaches with a salary under 2600 or over 3500.
SELECT name FROM coaches WHERE salary < 2600 OR salary > 3500;

-- Show each member's name and their coach's sport.
SELECT members.name, sport FROM members JOIN coaches ON coach_id = coaches.id;

-- For each sauna visit, give the member's name.
SELECT name FROM members JOIN visits ON members.id = member_id WHERE room = 'sauna';

-- Show member names with rooms visited, including members with no visits.
SELECT name, room FROM members LEFT JOIN visits ON members.id = member_id;

-- Name the coaches who earn the maximum salary.
SELECT name FROM coaches WHERE salary = (SELECT MAX(salary) FROM coaches);

-- Name the coaches who have no members.
SELECT name FROM coaches WHERE id NOT IN (SELECT coach_id FROM members);

-- List each visit's id with the member's tier.
SELECT visits.id, tier FROM visits JOIN members ON member_id = members.id;
