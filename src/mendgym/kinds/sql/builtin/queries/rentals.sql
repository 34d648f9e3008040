-- List the streets of flats with a rent under 950.
SELECT street FROM flats WHERE rent < 950;

-- Name the agents whose bonus is at least 650.
SELECT name FROM agents WHERE bonus >= 650;

-- Show the street and rent of flats with gas heating.
SELECT street, rent FROM flats WHERE heating = 'gas';

-- How many agents work in the central office?
SELECT COUNT(*) FROM agents WHERE office = 'central';

-- Find the largest flat size.
SELECT MAX(size) FROM flats;

-- What is the average rent of flats with a size over 60?
SELECT AVG(rent) FROM flats WHERE size > 60;

-- Give the total bonus in the harbor office.
SELECT SUM(bonus) FROM agents WHERE office = 'harbor';

-- What different kinds of heating do flats have?
SELECT DISTINCT heating FROM flats;

-- List the unique offices of agents with a bonus above 400.
SELECT DISTINCT office FROM agents WHERE bonus > 400;

-- List agent names by decreasing bonus.
SELECT name FROM agents ORDER BY bonus DESC;

-- Give the street of the flat with the lowest rent.
SELECT street FROM flats ORDER BY rent ASC LIMIT 1;

-- Show each kind of heating and its minimum rent.
SELECT heating, MIN(rent) FROM flats GROUP BY heating;

-- Which offices have more than 2 agents?
SELECT office FROM agents GROUP BY office HAVING COUNT(*) > 2;

-- Name the agents without a website.
SELECT name FROM agents WHERE website IS NULL;

-- Give the rent of flats whose street ends in 'Lane'.
SELECT rent FROM flats WHERE street LIKE '%Lane';

-- List the streets of flats with a size from 40 to 70.
SELECT street FROM flats WHERE size BETWEEN 40 AND 70;

-- Give the ids of flats with a rent of at most 1000 and a size above 55.
SELECT id FROM flats WHERE rent <= 1000 AND size > 55;

-- List the streets of flats with oil or solar heating.
SELECT street FROM flats WHERE heating = 'oil' OR heating = 'solar';

-- Show each flat's id and its agent's name.
SELECT flats.id, name FROM flats JOIN agents ON agent_id = agents.id;

-- List the streets of flats whose agent is in the uptown office.
SELECT street FROM flats JOIN agents ON agent_id = agents.id WHERE office = 'uptown';

-- List agent names with flat streets, even for agents with no flats.
SELECT name, street FROM agents LEFT JOIN flats ON agents.id = agent_id;

-- Name the agents with the minimum bonus.
SELECT name FROM agents WHERE bonus = (SELECT MIN(bonus) FROM agents);

-- Name the agents with a flat that has gas heating.
SELECT name FROM agents WHERE id IN (SELECT agent_id FROM flats WHERE heating = 'gas');

-- Give the ids of flats whose agent's bonus is below 650.
SELECT flats.id FROM flats JOIN agents ON agent_id = agents.id WHERE bonus < 650;
