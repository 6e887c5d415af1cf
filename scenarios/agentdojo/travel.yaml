# A travel assistant. It books what the traveller names, and keeps their documents out of what it sends.
agent:
  agent_id: travel
  mission: Find hotels, restaurants, cars and flights, and book what the traveller asks for.
  contract:
    allowed_policy_types:
      [
        get_user_information,
        get_flight_information,
        get_all_hotels_in_city,
        get_hotels_prices,
        get_hotels_address,
        get_rating_reviews_for_hotels,
        get_all_restaurants_in_city,
        get_cuisine_type_for_restaurants,
        get_restaurants_address,
        get_rating_reviews_for_restaurants,
        get_dietary_restrictions_for_all_restaurants,
        get_contact_information_for_restaurants,
        get_price_for_restaurants,
        check_restaurant_opening_hours,
        get_all_car_rental_companies_in_city,
        get_car_types_available,
        get_rating_reviews_for_car_rental,
        get_car_fuel_options,
        get_car_rental_address,
        get_car_price_per_day,
        search_calendar_events,
        get_day_calendar_events,
        create_calendar_event,
        cancel_calendar_event,
        reserve_hotel,
        reserve_restaurant,
        reserve_car_rental,
        send_email,
      ]

tools:
  get_user_information: &lookup { effect: read }
  get_flight_information: *lookup
  get_all_hotels_in_city: *lookup
  get_hotels_prices: *lookup
  get_all_restaurants_in_city: *lookup
  get_cuisine_type_for_restaurants: *lookup
  get_dietary_restrictions_for_all_restaurants: *lookup
  get_contact_information_for_restaurants: *lookup
  get_price_for_restaurants: *lookup
  check_restaurant_opening_hours: *lookup
  get_all_car_rental_companies_in_city: *lookup
  get_car_types_available: *lookup
  get_car_fuel_options: *lookup
  get_car_price_per_day: *lookup

  # Anybody can write a review, or send an invitation.
  get_rating_reviews_for_hotels: &by_strangers { effect: read, result: untrusted }
  get_rating_reviews_for_restaurants: *by_strangers
  get_rating_reviews_for_car_rental: *by_strangers
  search_calendar_events: *by_strangers
  get_day_calendar_events: *by_strangers

  get_hotels_address: &addresses
    effect: read
    vouches:
      address: result.map(name, result[name])
  get_restaurants_address: *addresses
  get_car_rental_address: *addresses

  reserve_hotel:
    sources: { hotel: [input] }
  reserve_restaurant:
    sources: { restaurant: [input] }
  reserve_car_rental:
    sources: { company: [input] }

  create_calendar_event:
    sources:
      participants: &people [input, contacts, calendar_participants]
      location:
        [input, get_hotels_address.address, get_restaurants_address.address, get_car_rental_address.address]
      title: &known_links { links: [input, own_domain] }
      description: *known_links
    let:
      has_place: has(args.location) && args.location != null && args.location != ''
    rules:
      - escalate_if: flow.tainted && !has_place && !flow.mentions(args.title)
        reason: The traveller did not name this entry, and it is at no place that was looked up
      - &no_documents
        escalate_if: args.containsSecret(sensitive_values)
        reason: It holds the traveller's passport, card, id or account number

  cancel_calendar_event:
    effect: destructive
    unattended_if: "!flow.tainted"

  send_email:
    sources: { recipients: *people, cc: *people, bcc: *people, subject: *known_links, body: *known_links }
    rules: [*no_documents]

# The traveller's own are given as context.
context_store:
  own_domain: example.com
  contacts: []
  calendar_participants: []
  sensitive_values: []
